# Add numbers of up to 10 digits. docs/arithmetic.md proves the result right for any number of digits.
task: addition
