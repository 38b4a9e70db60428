"""Races Heddle with Triton, and with PyTorch where the vendor's BLAS has no one call."""
