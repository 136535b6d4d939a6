package dev.bobbin.codec;

import java.io.Serializable;

/** Two values, such as the key and the value of a shuffle's record. */
public record Pair<K, V>(K key, V value) implements Serializable {}
