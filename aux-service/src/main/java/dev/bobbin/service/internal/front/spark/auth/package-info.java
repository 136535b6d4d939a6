/**
 * How Spark's clients prove their application's secret, and the ciphers that they may use
 * afterwards.
 */
@NullMarked
package dev.bobbin.service.internal.front.spark.auth;

import org.jspecify.annotations.NullMarked;
