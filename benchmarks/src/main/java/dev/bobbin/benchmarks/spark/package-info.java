/** Spark's side, and the bare socket that reads Spark's files. */
@NullMarked
package dev.bobbin.benchmarks.spark;

import org.jspecify.annotations.NullMarked;
