"""From a model to posterior draws: modes, calibration, sampling and checks."""
