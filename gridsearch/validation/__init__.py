"""Validation schemes: which samples each fold trains and tests on."""
