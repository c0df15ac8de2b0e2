"""A mixture of local linear mappings (Du and Yang 2015). Equation numbers are theirs."""
