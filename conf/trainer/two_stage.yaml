name: two_stage
C: ${loss.default_C.two_stage}
two_stage_C: ${.C}
