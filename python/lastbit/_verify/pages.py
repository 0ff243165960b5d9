def page_of(*a): pass
