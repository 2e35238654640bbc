from hushword.cli import _common as common
from hushword.cli import _terminal as terminal


def command(
    text: common.Text,
    vocab: common.Vocab,
    out: common.Out,
    what: common.What = "words",
    via: common.DiscoveryRoute = "enclave",
    epsilon: common.DiscoveryEpsilon = None,
    delta: common.Delta = 1e-8,
    votes: common.Votes = None,
    local_epsilon: common.LocalEpsilon = None,
    users_per_layer: common.UsersPerLayer = None,
    language: common.Language = None,
    deny: common.Deny = None,
    after: common.After = None,
    user_column: common.UserColumn = "user",
    text_column: common.TextColumn = "text",
    encoding: common.Encoding = "utf-8",
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Find the words that many people type and the dictionary lacks."""
    from hushword.api.learning import discover
    from hushword.formats.tables import Layout
    from hushword.protocol.trie import trie_setting

    with terminal.progress_bars() as progress:
        learned = discover(
            text,
            vocab,
            out,
            what=what,
            via=via,
            epsilon=epsilon,
            delta=delta,
            setting=trie_setting(votes, local_epsilon, users_per_layer),
            language=language,
            layout=Layout(user_column, text_column, encoding),
            deny=deny or (),
            after=after,
            overwrite=overwrite,
            progress=progress,
        )
    terminal.show(learned, as_json)
