// Registers nothing, like its namesake in the fork.
