"""The feature model's likelihoods, and the sampler that suits them."""
