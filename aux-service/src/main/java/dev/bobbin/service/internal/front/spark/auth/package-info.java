/** How Spark's clients prove their application's secret, and the ciphers that they then use. */
@NullMarked
package dev.bobbin.service.internal.front.spark.auth;

import org.jspecify.annotations.NullMarked;
