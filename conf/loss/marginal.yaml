name: marginal  # for labels that are answers
