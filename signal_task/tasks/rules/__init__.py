"""Tasks that follow a local rule. A rule is read into a frozen *table*, and a *layout* turns the
table into tokens, position ids and the windows that a proof needs."""
