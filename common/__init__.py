"""What every folder needs: errors, defaults, geometry, safe writing and the job runner."""
