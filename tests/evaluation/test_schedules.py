from queryforest.evaluation.schedules import fixed_schedule, growing_schedule


def test_batches_double_where_that_uses_up_the_pool_in_fifteen_queries():
    pool = 1 + 5 * (2**15 - 1)
    assert growing_schedule(pool, pool) == [1 + 5 * (2**query - 1) for query in range(16)]
    assert growing_schedule(pool, 50) == [1, 6, 16, 36, 50]


def test_a_small_pool_is_used_up_in_batches_of_five():
    assert growing_schedule(13, 13) == [1, 6, 11, 13]


def test_the_last_fixed_batch_stops_at_the_budget():
    assert fixed_schedule(10, 25) == [1, 11, 21, 25]
    assert fixed_schedule(10, 21) == [1, 11, 21]
