/**
 * Map outputs, wherever they lie: reading them through a {@link
 * dev.bobbin.service.internal.output.MapOutputSource}, and merging the small ones in the
 * background.
 */
@NullMarked
package dev.bobbin.service.internal.output;

import org.jspecify.annotations.NullMarked;
