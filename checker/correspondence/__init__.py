"""Which Go code each spec stands for."""
