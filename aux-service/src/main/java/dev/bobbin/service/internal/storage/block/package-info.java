/**
 * The files that the service writes itself: their layout, their formats and how they are published.
 */
@NullMarked
package dev.bobbin.service.internal.storage.block;

import org.jspecify.annotations.NullMarked;
