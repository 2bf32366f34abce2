"""Banks for the tasks that feed the feature model: listing, applicability and rating."""
