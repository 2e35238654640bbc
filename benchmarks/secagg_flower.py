"""Flower's side of `secagg_speed`. It runs under Flower's own Python, and prints JSON.

Only the functions of Flower's SecAgg+ are called: no server, no simulation engine, no network.
"""

import json
import os
import sys
import time
from importlib import import_module

os.environ["FLWR_TELEMETRY_ENABLED"] = "0"  # Read on import.

import numpy as np
from flwr.common import ndarrays_to_parameters
from flwr.common.secure_aggregation.crypto.shamir import combine_shares, create_shares
from flwr.common.secure_aggregation.crypto.symmetric_encryption import encrypt, generate_shared_key
from flwr.common.secure_aggregation.ndarrays_arithmetic import parameters_addition
from flwr.common.secure_aggregation.secaggplus_constants import Key
from flwr.common.secure_aggregation.secaggplus_utils import (
    pseudo_rand_gen,
    share_keys_plaintext_concat,
)
from flwr.supercore.primitives.asymmetric import bytes_to_private_key, bytes_to_public_key

CLIENT = import_module("flwr.client.mod.secure_aggregation.secaggplus_mod")
MODULUS = 2**32


def measure(length: int, degree: int, threshold: int) -> dict[str, float]:
    """Flower counts a device among its own neighbours, and so makes one more share."""
    settings = {
        Key.SAMPLE_NUMBER: degree + 1,
        Key.SHARE_NUMBER: degree + 1,
        Key.THRESHOLD: threshold,
        Key.CLIPPING_RANGE: 8.0,
        Key.TARGET_RANGE: 2**22,
        Key.MOD_RANGE: MODULUS,
        Key.MAX_WEIGHT: 1.0,
    }
    own, *others = [CLIENT.SecAggPlusState(nid=nid) for nid in range(degree + 1)]
    for state in others:
        CLIENT._setup(state, settings)
    update = ndarrays_to_parameters([np.zeros(length, np.float32)])
    # Every neighbour's shares are as long as these, and the device only keeps and returns them.
    seed_shares = create_shares(os.urandom(32), threshold, degree + 1)
    key_shares = create_shares(others[0].sk1, threshold, degree + 1)

    def agreed(private: bytes, public: bytes) -> bytes:
        return generate_shared_key(bytes_to_private_key(private), bytes_to_public_key(public))

    start = time.process_time()
    CLIENT._setup(own, settings)
    CLIENT._share_keys(own, {str(state.nid): (state.pk1, state.pk2) for state in (own, *others)})
    device = time.process_time() - start
    senders = [state.nid for state in others]
    parcels = [
        encrypt(
            own.ss2_dict[nid], share_keys_plaintext_concat(nid, 0, seed_shares[0], key_shares[0])
        )
        for nid in senders
    ]
    start = time.process_time()
    CLIENT._collect_masked_vectors(
        own, {Key.CIPHERTEXT_LIST: parcels, Key.SOURCE_LIST: senders}, 1, update
    )
    CLIENT._unmask(own, {Key.ACTIVE_NODE_ID_LIST: [0, *senders], Key.DEAD_NODE_ID_LIST: []})
    device += time.process_time() - start

    # The server's steps for one dropout, given no more shares than it needs.
    total = [np.zeros(length, np.int64)]
    start = time.process_time()
    secret = combine_shares(key_shares[:threshold])
    for state in (own, *others[1:]):
        mask = pseudo_rand_gen(agreed(secret, state.pk1), MODULUS, [(length,)])
        total = parameters_addition(total, mask)
    return {"device": device, "recovery": time.process_time() - start}


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:]))))
