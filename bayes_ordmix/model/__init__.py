"""The models: their options, parameters and priors."""
