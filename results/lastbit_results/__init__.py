"""What lastbit stores: its formats and their migrations, and what follows from them."""
