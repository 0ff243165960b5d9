"""`lastbit run`: a plan, its shards, and the journal that lets them be resumed and shared out."""
