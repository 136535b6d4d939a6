/**
 * What the service keeps under YARN's recovery path, so that it survives a restart of its
 * NodeManager.
 */
@NullMarked
package dev.bobbin.service.internal.recovery;

import org.jspecify.annotations.NullMarked;
