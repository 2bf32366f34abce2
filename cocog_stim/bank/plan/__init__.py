"""From the settings to the list of pictures to make."""
