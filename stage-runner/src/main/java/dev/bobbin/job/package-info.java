/** The stage runner: jobs that need no ApplicationMaster of their own. */
@NullMarked
package dev.bobbin.job;

import org.jspecify.annotations.NullMarked;
