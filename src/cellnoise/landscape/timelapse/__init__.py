"""What the estimates of diffusion, growth and the gain share."""
