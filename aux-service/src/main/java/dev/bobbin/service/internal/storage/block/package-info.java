/** The files that the service writes itself: their layout, formats and publication. */
@NullMarked
package dev.bobbin.service.internal.storage.block;

import org.jspecify.annotations.NullMarked;
