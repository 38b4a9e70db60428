"""Races Heddle with Triton, and with PyTorch where the vendor's library has no one call."""
