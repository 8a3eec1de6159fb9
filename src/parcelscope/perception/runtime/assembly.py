"""Fill a model's graph with the backbone's weights and its own, and quantise them. Run as a program by `cache`."""

import sys
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from onnx import TensorProto, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.onnx_model import ONNXModel
from safetensors.numpy import load_file

from parcelscope.digests import file_digest
from parcelscope.perception.files import GRAPH, HEADS

BACKBONE_WIDTH = 384
FIRST_MLP = slice(2, 4)  # of the large matrices, in the order in which they are used


def assemble(source: Path, backbone: Path, folder: Path, *, quantised: bool) -> None:
    """Write the whole network to `folder`, named after its hash. It appears whole or not at all."""
    model, weights = (
        onnx.load(source / GRAPH, load_external_data=False),
        load_file(backbone) | load_file(source / HEADS),
    )
    for slot in [slot for slot in model.graph.input if slot.name in weights]:
        model.graph.input.remove(slot)
        model.graph.initializer.append(numpy_helper.from_array(weights[slot.name].astype("f4"), slot.name))

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, "network")
        options = onnxruntime.SessionOptions()  # basic optimisation folds the constants, and suits any processor
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        if quantised:
            options.add_free_dimension_override_by_name("batch", 1)
        options.optimized_model_filepath = str(draft)
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        if quantised:
            _quantise(draft)
        draft.replace(folder / f"{file_digest(draft)}.onnx")


def _quantise(path: Path) -> None:
    """The matrices that read the backbone's tokens, to 7 bits: with 8, processors without VNNI saturate.

    The first block's MLP stays as it is, because it would cause more rounding error than all the others together.
    """
    (graph := ONNXModel(model := onnx.load(path, format="protobuf"))).replace_gemm_with_matmul()
    large = {weight.name for weight in graph.initializer() if weight.dims and weight.dims[0] >= BACKBONE_WIDTH}
    nodes = [node.name for node in graph.nodes() if node.op_type == "MatMul" and node.input[1] in large]
    del nodes[FIRST_MLP]
    quantize_dynamic(
        model,
        path,
        ["MatMul"],
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
        nodes_to_quantize=nodes,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )


if __name__ == "__main__":
    assemble(*map(Path, sys.argv[1:4]), quantised=sys.argv[4] == "1")
