/**
 * A shuffle reader for Spark, which asks a node for all its blocks at once and decodes them as one.
 *
 * <p>One JAR runs on Scala 2.12 and 2.13, so it uses only what has the same signature in both.
 */
@NullMarked
package dev.bobbin.spark;

import org.jspecify.annotations.NullMarked;
