/**
 * A shuffle reader for Spark, which requests a node's blocks in bundles and decodes each as one.
 *
 * <p>One JAR runs on Scala 2.12 and 2.13, so it uses only what has the same signature in both.
 */
@NullMarked
package dev.bobbin.spark;

import org.jspecify.annotations.NullMarked;
