"""Reading a tensor at the places that another one holds, and tables of such places."""
