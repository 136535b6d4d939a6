/** The shuffle writer. */
@NullMarked
package dev.bobbin.spark.internal.write;

import org.jspecify.annotations.NullMarked;
