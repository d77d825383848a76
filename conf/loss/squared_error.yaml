# The squared error of f(x), for grades.
name: squared_error
default_C: ${tuned.C.squared_error}
