_target_: top_sum.TopSum
