"""Weka's ARFF files, with labels as Mulan and MEKA name them."""
