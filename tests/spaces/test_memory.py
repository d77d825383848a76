import pickle

from lclr_torch.support.memory import Memory


def test_the_least_recently_used_goes_first():
    memory = Memory(10)
    memory.put("a", 1, 4)
    memory.put("b", 2, 4)
    memory.get("a")
    memory.put("c", 3, 4)
    assert [memory.get(key) for key in "abc"] == [1, None, 3]


def test_a_value_beyond_the_bound_is_kept_alone_and_no_copy_has_it():
    memory = Memory(10)
    memory.put("a", 1, 4)
    memory.put("b", 2, 99)
    assert (len(memory), memory.get("b")) == (1, 2)
    assert len(pickle.loads(pickle.dumps(memory))) == 0
