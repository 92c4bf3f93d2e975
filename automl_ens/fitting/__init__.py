"""The stages of `fit`, `refit` and `compact`, between the public class and the machinery."""
