# The negative log-probability that the structure agrees with the label, for labels that are
# answers.
name: marginal
