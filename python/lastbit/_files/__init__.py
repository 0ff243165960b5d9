"""Reading the arrays that other programs have saved."""
