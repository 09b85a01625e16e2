"""What the cases of `python -m benchmarks wide` share: each times features at two sizes."""
