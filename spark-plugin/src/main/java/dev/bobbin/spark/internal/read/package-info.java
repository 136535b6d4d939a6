/** The shuffle reader. */
@NullMarked
package dev.bobbin.spark.internal.read;

import org.jspecify.annotations.NullMarked;
