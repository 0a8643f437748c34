"""Writes the files beside it: small networks with random weights, as Keras 3.16 and TensorFlow 2.22 export them."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers


def image(x):
    a = layers.ReLU(6.0)(
        layers.BatchNormalization()(layers.Conv2D(5, 3, padding="same")(layers.Rescaling(0.5, 0.1)(x)))
    )
    b = layers.LeakyReLU(0.2)(layers.SeparableConv2D(5, 3, padding="same", dilation_rate=2)(a))
    gate = layers.Reshape((1, 1, 5))(layers.Dense(5, activation="sigmoid")(layers.GlobalAveragePooling2D()(b)))
    c = layers.Concatenate()([layers.Add()([a, b]), layers.Multiply()([b, gate])])
    c = layers.Conv2D(4, 3, strides=2, activation="tanh")(layers.ZeroPadding2D(1)(c))
    c = layers.BatchNormalization()(layers.AveragePooling2D(2, padding="same")(c))
    return layers.Dense(3, activation="softmax")(layers.Flatten()(layers.MaxPooling2D(2)(c)))


def signal(x):
    x = layers.MaxPooling1D(2)(layers.Conv1D(6, 3, padding="causal", dilation_rate=2, activation="relu")(x))
    x = layers.Dense(4)(layers.AveragePooling1D(2)(layers.DepthwiseConv1D(3, depth_multiplier=2)(x)))
    return layers.Dense(1, activation="sigmoid")(layers.GlobalMaxPooling1D()(x))


def recurrent(cell):
    return lambda x: layers.Dense(2)(
        layers.Bidirectional(cell(3))(cell(4, return_sequences=True)(x))
        if cell is layers.SimpleRNN
        else cell(5)(cell(4, return_sequences=True)(x))
    )


def export(name, shape, network, batch=None, int8=False, int8_ends=False):
    x = keras.Input(shape, batch_size=batch)
    model = keras.Model(x, network(x))
    for weights in (each for each in model.weights if each.dtype == "float32"):
        weights.assign(weights + np.random.uniform(0, 0.2, weights.shape) * ("kernel" not in weights.name))
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if int8:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([np.random.randn(1, *shape).astype("f")] for _ in range(30))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    if int8_ends:
        converter.inference_input_type = converter.inference_output_type = tf.int8
    Path(__file__).with_name(f"{name}.tflite").write_bytes(converter.convert())
    if name in ("gru", "rnn"):
        model.export(Path(__file__).with_name(f"{name}_lists.tflite"), format="litert")


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    export("image", (9, 9, 3), image)
    export("image_int8", (9, 9, 3), image, batch=1, int8=True, int8_ends=True)
    export("signal", (20, 3), signal)
    export("signal_int8", (20, 3), signal, int8=True)
    for name, cell in (("rnn", layers.SimpleRNN), ("gru", layers.GRU), ("lstm", layers.LSTM)):
        export(name, (6, 3), recurrent(cell), batch=1)
