"""The config's types and the limits on its values. A default that is MISSING is in conf/.

The manual's reference is made from these docstrings, and from the comments above the keys in conf/.
A model, a loss and a learner have no schema here: their keys are the arguments of their class.
"""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from lclr_torch.errors import LCLRError

_MOST_NOISE = 10


def _require(holds: bool, key: str, what: str, value: Any) -> None:
    if not holds:
        raise LCLRError(f"{key} must be {what}, got {value}")


@dataclass
class TransliterationConfig:
    """The keys of task=transliteration.

    Attributes:
        negatives: The number of mismatches that are sampled for each true pair.
        hard_share: The share of the mismatches that are chosen for sounding like the true pair.
        mined: How many of the mismatches are replaced, before each epoch, by those that the model
            scores highest. By default it is two fifths of them if letters match in segments, and
            otherwise 0.
        any_order: Whether the words of a name may match in any order.
        match_words: Whether words are then matched to words, so that one may be missing or an
            initial. If false, every order of the words is tried.
        folding: With `full`, ways of typing a name are folded into one. With `spelling`, names are
            only lower-cased, normalised and stripped of marks.
        sounds: If false, no romanisation is used. This suits scripts and codes that no table
            covers.
        longest: The most letters of a and of b in one match, such as `[4,1]`. By default it follows
            the lengths of the training names.
    """

    _target_: str = "Transliteration"
    negatives: int = MISSING
    hard_share: float = MISSING
    mined: int | None = MISSING
    any_order: bool = MISSING
    match_words: bool = True
    folding: str = "full"
    sounds: bool = True
    longest: list[int] | None = None


@dataclass
class SentenceTaskConfig:
    """The keys of the tasks that match two trees.

    Attributes:
        graph: With `tree`, the edges are those of a dependency parse. With `chain` they join
            neighbouring words, which needs no model and suits any language.
        parser: A spaCy pipeline, by name or folder. Rows from CoNLL-U files keep their own parses.
        wordnet: A folder with WordNet, or null for none. `auto` is NLTK's copy, or none for a
            chain.
        encoder: The source of the word vectors, as a name on the Hugging Face hub or a folder, or
            null for none. `auto` is `sentence-transformers/all-MiniLM-L6-v2`, or none for a chain.
        edges: If false, only words are matched.
        constraints: A list of rules, each by its built-in name or its import path.
        on_infeasible: What happens if the rules allow a pair no structure. It is an `error`, or
            with `negative` the pair is predicted to be a no.
        interactions: Whether the product of every two features of the whole pair is a feature too.
            By default it is so for classes and grades, and on FEVER.
        contrasts: Whether true and false pairs that share their words are made from the positives,
            and trained on too. A number is the most such pairs, and true means 600. It needs an
            English parser. With null, which is the default of `rte`, it is so for a model of
            features with yes/no labels.
        roles: Whether there are features of who did what to whom, and of what is denied. By default
            there are if contrasts are asked for.
    """

    _target_: str = MISSING
    graph: str = "tree"
    parser: str = "en_core_web_sm"
    wordnet: str | None = "auto"
    encoder: str | None = "auto"
    edges: bool = True
    constraints: list[Any] = field(default_factory=list)
    on_infeasible: str = "error"
    interactions: bool | None = None
    contrasts: bool | int | None = False
    roles: bool | None = None


@dataclass
class EntailmentConfig(SentenceTaskConfig):
    """The further key of task=rte.

    Attributes:
        evidence: Whether each sentence of b is a claim of its own, which is aligned with only one
            or two sentences of a. By default it is so for a model of features with yes/no labels,
            unless there are gold `alignments`.
    """

    evidence: bool | None = None


@dataclass
class WordAlignmentConfig:
    """The keys of task=word_alignment.

    Attributes:
        encoder: The source of the word vectors, as a name on the Hugging Face hub or a folder.
        layer: The encoder's layer whose vectors are used. By default it is two thirds of the way
            up, which is 8 of 12. Later layers are not run.
        most: The most links of a word of a, and of a word of b.
        negatives: The number of mismatches that are sampled for each true pair.
        constraints: A list of rules, each by its built-in name or its import path.
        on_infeasible: What happens if the rules allow a pair no structure. It is an `error`, or
            with `negative` the pair is predicted to be a no.
    """

    _target_: str = "WordAlignment"
    encoder: str = MISSING
    layer: int | None = MISSING
    most: list[int] = MISSING
    negatives: int = MISSING
    constraints: list[Any] = field(default_factory=list)
    on_infeasible: str = "error"


def _require_sizes(config: Any, group: str) -> None:
    for key in ("train_size", "dev_size", "test_size"):
        size = getattr(config, key)
        _require(size is None or size > 0, f"{group}.{key}", "positive", size)


@dataclass
class FieldsConfig:
    x: str | None = None
    label: str | None = None
    gold: str | None = None
    id: str | None = None
    group: str | None = None


@dataclass
class DataConfig:
    """The keys of every source of rows.

    Attributes:
        seed: The seed of the splits, the samples and the noise.
        train_size: If set, a sample of this many training rows is used.
        dev_size: If set, a sample of this many dev rows is used.
        test_size: If set, a sample of this many test rows is used.
        grouped_split: Whether rows that share a group or a text stay in one split. If false, only
            pairs with the same first text do.
        noise: The mean number of unrelated clauses that are inserted into each text, from 0 to 10.
        positive_label: The label in your files that means yes.
        fields: For a task of your own, the field that has each role, as in
            `{label:verdict,gold:evidence}`. By default a role has the field of its own name, and
            with `''` it has none.
    """

    name: str = MISSING
    seed: int = 0
    train_size: int | None = None
    dev_size: int | None = None
    test_size: int | None = None
    grouped_split: bool = True
    noise: float = 0.0
    positive_label: str | None = None
    fields: FieldsConfig = field(default_factory=FieldsConfig)

    def __post_init__(self) -> None:
        _require(self.seed >= 0, "data.seed", "at least 0", self.seed)
        _require(0 <= self.noise <= _MOST_NOISE, "data.noise", f"0 to {_MOST_NOISE}", self.noise)
        _require_sizes(self, "data")


@dataclass
class NamesConfig(DataConfig):
    """The keys of a corpus of names.

    Attributes:
        language: The code of the language whose names are paired with English ones.
    """

    language: str = MISSING


@dataclass
class FilesConfig(DataConfig):
    """The keys of data=files.

    Attributes:
        train: The file of training rows.
        dev: The file of dev rows, by which the best epoch is chosen.
        test: The file of test rows.
        encoding: The files' encoding, if it is neither UTF-8 nor UTF-16, such as `cp1255`.
        columns: The header names of a, b and the label, if they are not recognised.
    """

    train: str | None = None
    dev: str | None = None
    test: str | None = None
    encoding: str | None = None
    columns: list[str] | None = None


@dataclass
class AlignmentsConfig:
    """The keys of every source of gold alignments.

    Attributes:
        train_size: If set, a sample of this many training alignments is used.
        dev_size: If set, a sample of this many dev alignments is used.
        test_size: If set, a sample of this many test alignments is used.
        possible: Whether links that are marked as only possible count as gold too.
    """

    name: str = MISSING
    train_size: int | None = None
    dev_size: int | None = None
    test_size: int | None = None
    possible: bool = False

    def __post_init__(self) -> None:
        _require_sizes(self, "alignments")


@dataclass
class AlignmentFilesConfig(AlignmentsConfig):
    """The keys of alignments=files.

    Attributes:
        train: The file of alignments to train on.
        dev: The file of alignments by which the best round is chosen.
        test: The file of alignments to be scored on.
        encoding: The files' encoding, if it is neither UTF-8 nor UTF-16.
        train_links: A file with the training pairs' links alone, a line for each pair.
        dev_links: The same for the dev pairs.
        test_links: The same for the test pairs.
        first_index: Whether the links count words from 0 or from 1.
    """

    train: str | None = None
    dev: str | None = None
    test: str | None = None
    encoding: str | None = None
    train_links: str | None = None
    dev_links: str | None = None
    test_links: str | None = None
    first_index: int = 0


@dataclass
class SolverConfig:
    """The keys of every solver.

    Attributes:
        workers: The number of solver threads.
        warm_start: Whether HiGHS starts from saved bases. Earlier calls may then decide among tied
            optima.
        time_limit: The seconds that HiGHS may spend on one example. By default there is no limit.
    """

    name: str = MISSING
    workers: int = 1
    warm_start: bool = False
    time_limit: float | None = None


@dataclass
class Config:
    """The keys at the top level.

    Attributes:
        labels: The kind of label, which is `yes_no`, `classes`, `graded`, `none` or the import path
            of your own. By default it is the task's.
        seed: The seed of the negatives, the minibatches and the starting weights.
        progress: Whether a progress bar is shown.
        overwrite: Whether the job may replace a folder that holds a run, finished or not.
        resume: The folder of an unfinished run to go on with. `auto` goes on if `hydra.run.dir`
            holds work, and otherwise starts.
        checkpoint_seconds: The most seconds between two checkpoints within an epoch.
        device: Where a network runs, such as `cuda`. ILPs are always solved on the CPU.
        precision: With `bfloat16`, a network runs under autocast while it trains.
    """

    task: Any = MISSING
    data: DataConfig = MISSING
    alignments: AlignmentsConfig | None = None
    labels: str | None = None
    model: Any = MISSING
    trainer: Any = MISSING
    loss: Any = MISSING
    solver: SolverConfig = MISSING
    tuned: Any = MISSING
    seed: int = 0
    progress: bool = True
    overwrite: bool = False
    resume: str | None = None
    checkpoint_seconds: float = 300.0
    device: str = "cpu"
    precision: str = "float32"

    def __post_init__(self) -> None:
        _require(self.seed >= 0, "seed", "at least 0", self.seed)
        seconds = self.checkpoint_seconds
        _require(seconds >= 0, "checkpoint_seconds", "at least 0", seconds)
        _require(self.resume in (None, "auto"), "in a config file, resume", "auto", self.resume)


def register() -> None:
    store = ConfigStore.instance()
    store.store("lclr_schema", Config)
    store.store("transliteration_schema", TransliterationConfig)
    store.store("sentence_task_schema", SentenceTaskConfig)
    store.store("entailment_schema", EntailmentConfig)
    store.store("word_alignment_schema", WordAlignmentConfig)
    store.store("corpus_schema", DataConfig)
    store.store("names_schema", NamesConfig)
    store.store("files_schema", FilesConfig)
    store.store("alignments_schema", AlignmentsConfig)
    store.store("alignment_files_schema", AlignmentFilesConfig)
