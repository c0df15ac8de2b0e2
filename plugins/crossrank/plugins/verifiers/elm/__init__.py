"""Word classifiers on an extreme learning machine (Zhang et al., sections 2 and 4)."""
