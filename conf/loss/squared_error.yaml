name: squared_error
default_C: ${tuned.C.squared_error}
