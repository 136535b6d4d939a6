/**
 * A shuffle manager for Spark, with a writer and a reader of its own.
 *
 * <p>One JAR runs on Scala 2.12 and 2.13, so it uses only what has the same signature in both.
 */
@NullMarked
package dev.bobbin.spark;

import org.jspecify.annotations.NullMarked;
