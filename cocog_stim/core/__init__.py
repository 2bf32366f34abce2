"""What every part needs: errors, seeds, settings, progress and devices."""
