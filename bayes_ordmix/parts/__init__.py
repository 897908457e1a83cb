"""The built-in models' parameters, a part at a time. `composed` puts them together."""
