"""What `check` expects a study to need."""

import gridsearch


def test_gene_lists_count_towards_memory_and_disk(tmp_path):
    def needs(gene_counts):
        keys = {"datasets": ["alon"], "selectors": ["snr"], "classifiers": ["dlda"], "gene_counts": gene_counts}
        keys["validation"] = {"kfold": {"repeats": 10}}
        return gridsearch.check(keys, tmp_path, threads=1).needs

    few = needs([5])
    many = needs(["all"])
    stored = 100 * (2000 - 5) * 4  # folds × further genes × bytes
    assert many.store - few.store == stored
    assert many.memory > few.memory + stored
